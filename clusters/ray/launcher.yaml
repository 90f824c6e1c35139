# The machines of ../fleet.yaml on AWS, for Ray's cluster launcher. It fits Ray's schema; it has not been launched.
# The instances cost money until `ray down`. From the root of a checkout:
#
#   uv build --wheel
#   ray up clusters/ray/launcher.yaml
#   ray dashboard clusters/ray/launcher.yaml      # keeps the job server forwarded to 127.0.0.1:8265
#   sweep run all --cluster clusters/fleet.yaml --wait 900
#   ray down clusters/ray/launcher.yaml
cluster_name: sweep
auth_mode: token
max_workers: 9
provider:
  type: aws
  region: us-west-2
auth:
  ssh_user: ubuntu
docker:
  # Python 3.11 suits both sweep and MXNet's builds.
  image: rayproject/ray:2.61.0-py311
  container_name: ray

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150}}
  avx2:
    min_workers: 1
    max_workers: 4
    resources: {avx2: 1}
    node_config: {InstanceType: c6a.4xlarge, BlockDeviceMappings: *disk}
  avx512:
    min_workers: 1
    max_workers: 4
    resources: {avx512: 1}
    node_config: {InstanceType: c6i.4xlarge, BlockDeviceMappings: *disk}
  a100:
    min_workers: 1
    max_workers: 1
    resources: {}
    labels: {ray.io/accelerator-type: A100}
    node_config: {InstanceType: p4d.24xlarge, BlockDeviceMappings: *disk}
    docker:
      worker_image: rayproject/ray:2.61.0-py311-gpu

file_mounts:
  /tmp/sweep-wheel: dist
setup_commands:
  - sudo apt-get update && sudo apt-get install -y libgomp1 libquadmath0
  - pip install /tmp/sweep-wheel/sweep-*.whl
