package gate

import (
	"encoding/json"
	"net"
	"net/http"
)

const (
	// CertificatePath is where both the gate and the API serve the CA's certificate.
	CertificatePath = "/gate/ca.pem"
	// DescriptionPath is where the API serves a Description.
	DescriptionPath = "/gate/about.json"
)

// Description is what an agent needs in order to use a gate. None of it is secret.
type Description struct {
	// Listen is the address that the gate listens on, as its own machine sees it.
	Listen string `json:"listen"`
	// Certificate is the CA's, in PEM.
	Certificate string `json:"certificate"`
}

// Mount describes the gate on the API's mux, where TLS can vouch for the certificate.
func (g *Gate) Mount(mux *http.ServeMux, listen net.Addr) {
	mux.HandleFunc("GET "+CertificatePath, g.serveCertificate)
	mux.HandleFunc("GET "+DescriptionPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(Description{Listen: listen.String(), Certificate: string(g.authority.pem)})
	})
}

func (g *Gate) serveCertificate(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/x-pem-file")
	_, _ = w.Write(g.authority.pem)
}
