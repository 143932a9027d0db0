"""What HLSL files say about themselves: their entry points, shader models and include folders."""
