"""Reading recordings: start times, clips, levels and what a person sees and hears of them."""
