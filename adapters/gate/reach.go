package gate

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"syscall"
)

// ParseRanges reads CIDR ranges. A bare address is a range of one.
func ParseRanges(texts []string) ([]netip.Prefix, error) {
	var ranges []netip.Prefix
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(text)
		if address, addressErr := netip.ParseAddr(text); addressErr == nil {
			prefix, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
		if err != nil || prefix.Addr().Is4In6() {
			return nil, fmt.Errorf("%q is no address range. Write ranges such as 10.20.0.0/16 or fd12::/64, separated by commas", text)
		}
		ranges = append(ranges, prefix.Masked())
	}
	return ranges, nil
}

// reach holds the ranges off the public internet that the operator has opened.
type reach []netip.Prefix

func (r reach) check(address netip.Addr) error {
	address = address.WithZone("").Unmap()
	if public(address) || within(r, address) {
		return nil
	}
	return forbidden("The target is a loopback, private, link-local or reserved address, which the gate does not reach. Its operator can open that range with COUNTERSIGN_GATE_ALLOW_PRIVATE.")
}

// control runs on each socket just before it connects, so no second look-up can change the address.
func (r reach) control(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return r.check(target.Addr())
}

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

// reserved holds what netip counts as global unicast, but is no host on the internet.
var reserved = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
		"100.64.0.0/10",    // Carriers' NAT, overlay networks, and Alibaba's metadata.
		"168.63.129.16/32", // Azure's host services.
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20",
		"2001::/23", "2002::/16", // Teredo and 6to4 wrap any IPv4 address.
		"::/3", "4000::/2", "8000::/1", // All of IPv6 but 2000::/3.
	} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
})

func public(address netip.Addr) bool {
	nat64 := netip.PrefixFrom(netip.AddrFrom16([16]byte{1: 0x64, 2: 0xff, 3: 0x9b}), 96)
	if bytes := address.As16(); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !within(reserved(), address)
}
