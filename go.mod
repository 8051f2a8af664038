module github.com/countersign-bot/countersign

go 1.26.0
