package gate

import (
	"encoding/json"
	"net"
	"net/http"
	"strings"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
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
	// Credentials are listed only for a caller with an agent's key.
	Credentials []HeldCredential `json:"credentials,omitempty"`
}

// HeldCredential is a credential that the gate puts in for its placeholder.
type HeldCredential struct {
	Name string `json:"name"`
	// Variable is the one that the server reads it from, if any.
	Variable string `json:"variable,omitempty"`
}

// Mount describes the gate on the API's mux, where TLS can vouch for the certificate.
func (g *Gate) Mount(mux *http.ServeMux, listen net.Addr) {
	mux.HandleFunc("GET "+CertificatePath, g.serveCertificate)
	mux.HandleFunc("GET "+DescriptionPath, func(w http.ResponseWriter, r *http.Request) {
		about := Description{Listen: listen.String(), Certificate: string(g.authority.pem)}
		if key, given := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); given {
			if _, err := g.engine.Identity().AuthenticateKey(r.Context(), key, identity.ViaAPI); err != nil {
				http.Error(w, refuse.From(err).Detail, http.StatusForbidden)
				return
			}
			for _, c := range g.upstream.vault.All() {
				about.Credentials = append(about.Credentials, HeldCredential{Name: c.Name, Variable: c.Variable})
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(about)
	})
}

func (g *Gate) serveCertificate(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/x-pem-file")
	_, _ = w.Write(g.authority.pem)
}
