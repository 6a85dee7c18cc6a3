# Works one run from eight pods. It needs Kubernetes 1.31 for podFailurePolicy, an image with bobr's
# bin/ on its PATH and worker.sh in /usr/local/bin, and:
#
#   kubectl create configmap bobr-storage --from-file=cases.toml
#   kubectl create secret generic bobr --from-env-file=secrets.env
#
# secrets.env sets BOBR_CATALOG, OPENAI_API_KEY and the variables that cases.toml names.
apiVersion: batch/v1
kind: Job
metadata:
  name: bobr-nightly
spec:
  # Without completions this is a work queue: every worker ends when the run does.
  parallelism: 8
  backoffLimit: 16
  podFailurePolicy:
    rules:
      - action: Ignore # pre-emption and eviction are not failures
        onPodConditions:
          - type: DisruptionTarget
      - action: FailJob # a wrong key or command would fail in the next pod too
        onExitCodes:
          operator: In
          values: [1, 2]
  template:
    spec:
      restartPolicy: Never
      # A worker waits up to 30 s for the calls in flight, and up to 15 s to store them.
      terminationGracePeriodSeconds: 60
      containers:
        - name: worker
          image: registry.example/bobr:0.2.0
          command: [worker.sh, nightly, small]
          envFrom:
            - secretRef:
                name: bobr
          env:
            - name: BOBR_STORAGE
              value: /etc/bobr/cases.toml
            - name: BOBR_HOME
              value: /var/lib/bobr
          volumeMounts:
            - name: storage
              mountPath: /etc/bobr
            - name: home
              mountPath: /var/lib/bobr
      volumes:
        - name: storage
          configMap:
            name: bobr-storage
        - name: home
          emptyDir: {}
