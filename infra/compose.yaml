# Beside a self-hosted Dify, which then reaches it at http://panqian:8080/mcp.
name: panqian
services:
  panqian:
    build: {context: .., dockerfile: infra/Dockerfile}
    restart: unless-stopped
    # A message in flight gets time to end.
    stop_grace_period: 30s
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]
    networks: [dify]
volumes:
  data:
networks:
  dify: {external: true, name: "${DIFY_NETWORK:-docker_default}"}
