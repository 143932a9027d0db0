"""`python -m dxbuild`."""

from dxbuild.cli import main

raise SystemExit(main())
