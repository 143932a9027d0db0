import sys

from dxbuild.cli.shadermake import main

sys.exit(main())
