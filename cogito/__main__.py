from cogito.cli.main import main

main()
