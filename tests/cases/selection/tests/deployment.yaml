apiVersion: apps/v1
kind: Deployment
spec: {}
