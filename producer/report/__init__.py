"""A campaign as one offline web page, and the stories of its rows."""
