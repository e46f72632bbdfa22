apiVersion: v2
name: stowage
description: A Kubernetes admission webhook that stops storage failures at kubectl apply
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: '>=1.30.0-0'
