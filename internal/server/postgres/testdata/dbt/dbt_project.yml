name: shop
profile: eider
flags:
  send_anonymous_usage_stats: false
