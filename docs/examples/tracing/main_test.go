package main

func Example() {
	main()
	// Output:
	// write
	//   Write
	// purge
	//   List
	//   Delete
	//   List
}
