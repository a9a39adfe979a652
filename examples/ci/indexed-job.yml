# Four shards that write one execution into PostgreSQL. The Job's name is the run id, so give each run a new one.
# When the Job has ended, `seamtest check testsuiteexecution seams-1` gives the verdict.
apiVersion: batch/v1
kind: Job
metadata:
  name: seams-1
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 0 # a failed shard is not run again, and does not stop the others
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: seamtest
          image: my-seams # built FROM the image of seamtest's Dockerfile, with the service and its tests in /work
          command: [sh, -c, 'exec seamtest run seams --shard "$((JOB_COMPLETION_INDEX + 1))/4" --run-id "$RUN_ID"']
          env:
            - name: RUN_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/job-name']
            - name: SEAMTEST_STORE
              valueFrom:
                secretKeyRef: {name: seamtest, key: store}
