# The nodes of ../fleet.yaml on Kubernetes, for KubeRay. It fits KubeRay's schema; it has not been applied.
#
# Make `sweep-node`, an image with Python 3.11, libgomp1, libquadmath0 and this project's wheel, and push it where your
# cluster pulls from. Change the instance types to your own. Then:
#
#   kubectl apply -f clusters/ray/kuberay.yaml
#   kubectl port-forward service/sweep-head-svc 8265:8265
#   export RAY_AUTH_TOKEN=$(kubectl get secret sweep -o jsonpath='{.data.auth_token}' | base64 -d)
#   sweep run all --cluster clusters/fleet.yaml --wait 900
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: sweep
spec:
  rayVersion: 2.61.0
  enableInTreeAutoscaling: true
  # The first version does not read the labels that a task asks for.
  autoscalerOptions: {version: v2}
  authOptions: {mode: token}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: ray
            image: sweep-node
            resources:
              limits: {cpu: "2", memory: 8Gi}
  workerGroupSpecs:
    - groupName: avx2
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      resources: {avx2: "1"}
      template:
        spec:
          restartPolicy: Never
          nodeSelector: {node.kubernetes.io/instance-type: c6a.4xlarge}
          containers:
            - name: ray
              image: sweep-node
              resources:
                limits: {cpu: "14", memory: 24Gi}
    - groupName: avx512
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      resources: {avx512: "1"}
      template:
        spec:
          restartPolicy: Never
          nodeSelector: {node.kubernetes.io/instance-type: c6i.4xlarge}
          containers:
            - name: ray
              image: sweep-node
              resources:
                limits: {cpu: "12", memory: 24Gi}
    - groupName: a100
      replicas: 0
      minReplicas: 0
      maxReplicas: 1
      labels: {ray.io/accelerator-type: A100}
      template:
        spec:
          restartPolicy: Never
          nodeSelector: {node.kubernetes.io/instance-type: p4d.24xlarge}
          containers:
            - name: ray
              image: sweep-node
              resources:
                limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
