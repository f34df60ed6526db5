from pvedge.cli import main

main()
