"""Works out what each column costs a row, from which its reason codes follow."""
