package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reeflexd/internal/audit"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

const draftPack = "draft/pack.toml"

// reviewedOven needs some reviews, has the reviewers first and second, and a copy of its pack in draft/. It does not start.
func reviewedOven(t *testing.T, reviews int) *gateway {
	device := modbustest.NewDevice(t)
	device.Set(ot.Holding, tempSP, 800)
	g := newGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner)
	g.replace("reeflexd.toml", "required_reviews = 0", fmt.Sprint("required_reviews = ", reviews))
	g.addKey("first", "--reviewer")
	g.addKey("second", "--reviewer")
	must(t, os.CopyFS(g.path("draft"), os.DirFS(g.path("mappings/oven"))))
	return g
}

func (g *gateway) addKey(person string, flags ...string) {
	lines := g.cli(append([]string{"keygen", person, "--out", g.path(person + ".key")}, flags...)...)
	g.put("reeflexd.toml", g.text("reeflexd.toml")+lines)
}

func (g *gateway) sign(dir, person string) {
	g.cli("pack", "sign", g.path(dir), "--key", g.path(person+".key"))
}

func TestProductionNeedsEnoughDistinctReviewers(t *testing.T) {
	t.Parallel()
	g := reviewedOven(t, 2)
	dir := g.path("mappings/oven")
	g.startsWithFault("only reads", "needs more signed reviews: it has 0 of 2", "pack sign")
	g.sign("mappings/oven", "first")
	g.sign("mappings/oven", "first")
	signatures, err := filepath.Glob(dir + "/signatures/*")
	must(t, err)
	equal(t, "the number of signature files", len(signatures), 1)
	g.put("mappings/oven/signatures/copy.sig", g.text("mappings/oven/signatures/"+filepath.Base(signatures[0])))
	g.addKey("operator")
	g.sign("mappings/oven", "operator")
	g.cli("keygen", "nobody", "--out", g.path("nobody.key"))
	g.sign("mappings/oven", "nobody")
	for _, out := range []string{g.fails(1, "pack", "verify", dir), g.fails(1, "check")} {
		contains(t, out, "1 of 2 (first)", "operator is not a reviewer", "no person of the configuration has the public_key")
	}

	g.sign("mappings/oven", "second")
	g.start()
	contains(t, g.cli("status"), "first,second")
	equal(t, "the signers in the audit", fmt.Sprint(lastOf(g.records(audit.Mapping)).Signers), "[first second]")
	g.replace("reeflexd.toml", "[people.second]\nroles = [\"reviewer\"]", "[people.second]\nroles = [\"viewer\"]")
	contains(t, g.fails(1, "reload"), "second is not a reviewer")
}

func TestAnyChangeVoidsASignatureButWindowsLineEndsDoNot(t *testing.T) {
	t.Parallel()
	g := reviewedOven(t, 1)
	g.sign("draft", "first")
	must(t, fs.WalkDir(os.DirFS(g.dir), "draft", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			g.put(name, strings.ReplaceAll(g.text(name), "\n", "\r\n"))
		}
		return err
	}))
	contains(t, g.cli("pack", "verify", g.path("draft")), "1 of 1 (first)")
	for _, name := range []string{draftPack, "draft/docs/oven.md"} {
		text := g.text(name)
		g.put(name, text+"# a remark\n")
		contains(t, g.fails(1, "pack", "verify", g.path("draft")), "the pack has changed since first signed it")
		g.put(name, text)
	}
	g.put("draft/more.toml", "")
	g.fails(1, "pack", "verify", g.path("draft"))
	g.put("draft/docs/.DS_Store", "")
	contains(t, g.cli("pack", "sign", g.path("draft"), "--key", g.path("first.key")), "also covers docs/.DS_Store,")
	g.put("draft/first.key", g.text("first.key"))
	contains(t, g.fails(1, "pack", "sign", g.path("draft"), "--key", g.path("first.key")), "holds a private key")
}

func TestInstallingRefusesWhatWasNotMeantAndThenChangesNothing(t *testing.T) {
	t.Parallel()
	g := reviewedOven(t, 1)
	g.replace("reeflexd.toml", `"oven.*"`, `"oven.fan_speed"`)
	install := []string{"pack", "install", g.path("draft")}
	refuses := func(because string) {
		t.Helper()
		before := g.cli("pack", "list", "--json")
		contains(t, g.fails(1, install...), because)
		equal(t, "the list of packs", g.cli("pack", "list", "--json"), before)
		scratch, _ := filepath.Glob(g.path("mappings/.*"))
		equal(t, "what is left lying", len(scratch), 0)
	}
	revise := func(old, replacement string) {
		g.replace(draftPack, old, replacement)
		g.sign("draft", "first")
	}
	g.replace(draftPack, `"1.1.0"`, `"1.10"`)
	refuses("needs more signed reviews")
	g.sign("draft", "first")
	contains(t, g.cli(install...), "installed oven 1.10", "in place of 1.1.0", "1 of 1 (first)")
	g.cli(install...)

	revise("The inspection lamp", "The lamp")
	refuses("with other content")
	g.cli(append(install, "--replace")...)
	revise(`"1.10"`, `"1.9.9"`)
	refuses("lower than the installed 1.10")
	g.fails(1, append(install, "--replace")...)
	g.cli(append(install, "--rollback")...)
	equal(t, "the installed file", g.text(ovenPack), g.text(draftPack))

	revise(`"1.9.9"`, `"2"`)
	g.replace("reeflexd.toml", `"oven.fan_speed"`, `"oven.spare"`)
	g.put(ovenPack, g.text(ovenPack)+"[points.spare]\ncoil = 9\n")
	g.sign("mappings/oven", "first")
	refuses(`oven has no point "spare"`)
	g.replace("reeflexd.toml", `"oven.spare"`, `"oven.*"`)
	g.put("mappings/oven/.git/HEAD", "")
	refuses("git checkout")
	revise(`pack = "oven"`, `pack = "Drive"`)
	refuses("collides with the folder drive")
	g.put(draftPack, g.text(draftPack)+"\n[[tests]]\nname = \"wishful\"\nwrites = { temp_sp = 95 }\nexpect = \"allow\"\n")
	refuses("wishful")
}

func TestExamplesInstallByNameIntoAConfigurationThatDoesNotLoadYet(t *testing.T) {
	t.Parallel()
	g := reviewedOven(t, 1)
	g.put("reeflexd.toml", g.text("reeflexd.toml")+modbusDevice("drive", freeAddress(t), 2))
	must(t, os.RemoveAll(g.path("mappings")))
	contains(t, g.cli("pack", "list"), "no pack is installed", "eurotherm-3200")
	contains(t, g.fails(1, "pack", "install", "ovn"), "neither a folder nor an example", "oven")
	for _, name := range []string{"oven", "drive"} {
		contains(t, g.cli("pack", "install", name), "this is an example", "until it is signed")
		g.sign("mappings/"+name, "first")
	}
	g.start()
	contains(t, g.cli("pack", "list"), "in force")
}

func TestRemovingRefusesAPackThatIsNamedOrInForce(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	contains(t, g.fails(1, "pack", "remove", "oven"), "in use by oven")
	g.replace("reeflexd.toml", `pack = "oven"`, `pack = "drive"`)
	for _, name := range []string{"oven", "drive"} {
		contains(t, g.fails(1, "pack", "remove", name), "in use by oven")
	}
	for _, name := range []string{"..", ".", "../state", "Oven", ""} {
		contains(t, g.fails(1, "pack", "remove", name), "there is no pack")
	}
	g.cli("reload")
	g.cli("pack", "remove", "oven")
	if _, err := os.Stat(g.path("mappings/oven")); err == nil {
		t.Error("the folder is still there")
	}
}

func TestAFolderThatIsNoPackGetsANoticeAndNamesMayNotCollide(t *testing.T) {
	t.Parallel()
	g := newGateway(t, modbusDevice("oven", freeAddress(t), 1))
	g.put("mappings/vendor/kiln/pack.toml", g.text(ovenPack))
	g.start()
	for _, out := range []string{g.cli("pack", "list"), g.cli("check"), g.cli("reload"), g.output.String()} {
		contains(t, out, "vendor is NOT A PACK", "move its folder kiln up")
	}
	contains(t, g.fails(1, "pack", "remove", "vendor"), "is not a pack")

	g.put("mappings/copy/pack.toml", strings.Replace(g.text(ovenPack), `pack = "oven"`, `pack = "OVEN"`, 1))
	contains(t, g.cli("pack", "list"), "collides with that of the folder copy")
	g.put("reeflexd.toml", g.text("reeflexd.toml")+modbusDevice("copy", freeAddress(t), 2))
	contains(t, g.fails(1, "check"), "both hold a pack named OVEN")
	must(t, os.Rename(g.path("mappings/copy"), g.path("mappings/Oven")))
	contains(t, g.fails(1, "check"), "differ only in letter case")
}
