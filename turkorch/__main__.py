from turkorch.cli import main

main()
