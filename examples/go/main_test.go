package main

func Example() {
	main()
	// Output:
	// now: ana has 70.00
	// now: ben has 50.00
	// before: ana has 100.00
	// before: ben has 20.00
}
