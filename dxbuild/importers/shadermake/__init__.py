"""ShaderMake's command line, config file and names, for `dxbuild-shadermake` and for `init --from`."""
