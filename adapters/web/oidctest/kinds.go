package oidctest

import "maps"

// Tenant is the ID of Entra ID's tenant.
const Tenant = "3f2c7a10-5b1e-4d55-9a70-0c6e8d41b2aa"

// Kind is what sets one make of provider apart.
type Kind struct {
	// path ends the issuer, unless that is fixed.
	path, issuer       string
	scopes, challenges []string
	// groupsScope brings the groups. Without one, they need none.
	groupsScope string
	basicOnly   bool
	account     func(User) Account
}

// User is someone at a provider.
type User struct {
	ID, Name, Email string
	// Verified says that the provider vouches for Email, where it can be made to.
	Verified bool
	Groups   []string
	Guest    bool
}

// Account is the user as this kind of provider words them.
func (k Kind) Account(u User) Account { return k.account(u) }

// With is the account with more claims in its ID token.
func (a Account) With(more Claims) Account {
	a.Token = maps.Clone(a.Token)
	maps.Copy(a.Token, more)
	return a
}

var standardScopes = []string{"openid", "email", "profile"}

// Entra is Microsoft Entra ID. It has no email_verified, and xms_edov only as an optional claim.
var Entra = Kind{path: "/" + Tenant + "/v2.0", scopes: standardScopes, account: func(u User) Account {
	subject := "pairwise-" + u.ID
	token := Claims{"sub": subject, "oid": u.ID, "tid": Tenant, "ver": "2.0", "name": u.Name, "preferred_username": u.Email, "email": u.Email, "groups": u.Groups}
	if u.Verified {
		token["xms_edov"] = true
	}
	if u.Guest {
		token["idp"] = "https://sts.windows.net/9188040d-6c67-4c5b-b112-36a304b66dad/"
	}
	return Account{token, Claims{"sub": subject, "name": u.Name, "email": u.Email}}
}}

// Authentik verifies no address with its default mappings. Its issuer ends with a slash.
var Authentik = Kind{path: "/application/o/countersign/", scopes: standardScopes, challenges: []string{"plain", "S256"}, groupsScope: "profile", account: func(u User) Account {
	all := Claims{"sub": u.ID, "email": u.Email, "email_verified": false, "name": u.Name, "given_name": u.Name, "preferred_username": u.ID, "groups": u.Groups}
	return Account{all, all}
}}

// Okta is its org authorization server. The ID token is thin, and its idp names no guest.
var Okta = Kind{scopes: []string{"openid", "email", "profile", "groups"}, challenges: []string{"S256"}, groupsScope: "groups", basicOnly: true, account: func(u User) Account {
	return Account{
		Claims{"sub": u.ID, "ver": 1, "idp": "00o1org", "amr": []string{"pwd"}, "name": u.Name, "preferred_username": u.Email, "email": u.Email},
		Claims{"sub": u.ID, "name": u.Name, "email": u.Email, "email_verified": u.Verified, "groups": u.Groups},
	}
}}

// Google has no groups, and names an organization in hd. Its issuer is fixed, so reach it through Provider.RoundTrip alone.
var Google = Kind{issuer: "https://accounts.google.com", scopes: standardScopes, challenges: []string{"plain", "S256"}, account: func(u User) Account {
	all := Claims{"sub": u.ID, "email": u.Email, "email_verified": u.Verified, "name": u.Name}
	if !u.Guest {
		all["hd"] = "example.com"
	}
	return Account{all, all}
}}
