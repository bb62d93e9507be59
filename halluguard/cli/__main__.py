from halluguard.cli import main

main()
