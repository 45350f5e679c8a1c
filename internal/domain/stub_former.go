package domain

func FormerAddresses(channelType, sender string) []string { return nil }
