repo:
  namespace: isomer
  api: v2.0
