"""Command lines of dxc and fxc, wherever they stand: in a log, a script or a Visual Studio project."""
