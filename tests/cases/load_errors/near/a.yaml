kind: Tset
spec: {}
