kind: Test
version: 1.0.0
name: borrow-book
spec:
  tags: [reading]
  request:
    grpc: {target: "127.0.0.1:18462", service: library.Loans, method: Borrow, message: {book: 7}}
  expect:
    grpc: {status: OK, message: {days: 21}}
