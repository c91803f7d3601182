import sys

from npuviz.cli import main

sys.exit(main())
