# Recorded by seamtest. These are ordinary fixtures, and can be edited.
- when: {grpc: shop.Ledger/Debit, json: {amount: 100}}
  then: {status: OK, json: {amount: 49900}}
  exact: true
- when: {grpc: shop.Ledger/Debit, json: {amount: 12500}}
  then: {status: OK, json: {amount: 37500}}
  exact: true
- when: {grpc: shop.Ledger/Debit, json: {amount: 700}}
  then: {status: NotFound}
  exact: true
- when: {grpc: shop.Ledger/Debit, json: {amount: 90000}}
  then: {status: FailedPrecondition}
  exact: true
- when: {grpc: shop.Ledger/GetBalance, json: {}}
  then: {status: OK, json: {amount: 37500}}
  exact: true
