package storage

type settings struct{ *tx }

func (s settings) Get(name string) (string, error) {
	return one(s.tx, value[string], `SELECT value FROM settings WHERE name = ?`, name)
}

func (s settings) Set(name, text string) error {
	return s.exec(`INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, text)
}
