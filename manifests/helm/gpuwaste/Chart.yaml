apiVersion: v2
name: gpuwaste
description: A Slack bot that tells teams what their GPUs waste
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
