apiVersion: v2
name: sleepy
version: 1.0.0
