uint8 OK=0
uint8 status
