module translate

go 1.21
