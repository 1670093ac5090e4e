from cnvtool.cli import main

main()
