// Command documents measures the listing of large decks and sheets, beside the Python libraries that wrote them.
//
//	go run ./bench/documents -revalidate BIN
//
// It needs python-pptx, openpyxl and GNU time. The peer reads the text of the same generated file. Times are CPU time:
// the median of 3 for `regions`, and one run each for the peer and the no-op.
package main
