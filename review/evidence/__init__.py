"""What an analyst looks at: charts, similar episodes, timelines and the fleet."""
