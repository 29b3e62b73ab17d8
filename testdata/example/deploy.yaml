server:
  port: 8080
  workers: 4
logging:
  level: info
