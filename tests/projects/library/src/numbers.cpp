double five() { return 5; }
