# Socket Mode: the server needs no public URL. See ../slack.md.
display_information:
  name: Countersign
  description: AI agents ask, people decide.
  background_color: "#1f2937"
features:
  bot_user:
    display_name: Countersign
    always_online: true
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    - command: /countersign
      description: See what waits for you
      usage_hint: "[queue | grants | budgets | keys | pause | resume | login | dm on | dm off | away | join | help]"
      should_escape: true
oauth_config:
  scopes:
    bot:
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:write
      - usergroups:read
      - users:read
      - users:read.email
settings:
  event_subscriptions:
    bot_events:
      - app_home_opened
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
