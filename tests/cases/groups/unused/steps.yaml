seamtest: 1
kind: Steps
returns: [tokne]
steps: [{set: {token: 1}}]
