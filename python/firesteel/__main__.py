from firesteel._command import main

main()
