"""Replace the signer: write the digest that tells a recent Direct3D runtime to skip its hash check."""

import dxbuild


@dxbuild.hookimpl
def dxbuild_sign(data):
    return data[:4] + b"\x01" * 16 + data[20:]
