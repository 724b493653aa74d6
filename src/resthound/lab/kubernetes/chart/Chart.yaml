apiVersion: v2
name: system-under-test
description: The services of one run, with the recorder's and the mesh's sidecars in place.
version: 1.0.0
