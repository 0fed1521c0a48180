from reperform.cli.main import main

main()
