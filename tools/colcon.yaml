# colcon's defaults in a shell that has sourced tools/activate.
build:
  symlink-install: true
  event-handlers: [desktop_notification-]
