seamtest: 1
data: f.csv
steps: [exec: "true"]
