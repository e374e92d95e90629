"""Three small charts that put an episode's top signal in context. static/figure-context.js draws them."""
