package starter

import (
	"strings"

	"github.com/edocs-dev/edocs/internal/config"
)

// Each rule returns nil if it has no opinion. A share is of the distinct values.

func (c *column) opaque() *Verdict {
	switch {
	case c.Type == "JSON" || c.sample.share(jsonText.MatchString) >= 0.1:
		return sure(config.Deny, "JSON can hold anything")
	case c.kind == other && c.isID():
		return unsure(config.Hash, "a key of a type that cannot be judged")
	case c.kind == other:
		return unsure(config.Deny, "binary and nested values can hold anything")
	}
	return nil
}

// isID reports whether the column refers to a row, as address_id does.
func (c *column) isID() bool {
	return c.Key && c.kind != text || c.name.ends(idWords) && (c.Key || strings.HasSuffix(c.name.joined, "id") || c.name.ends(surrogates))
}

// isSurrogate is isID for a number that stands for a row and for nothing else. Being
// a key is not enough: tables are keyed by phone and social security numbers too.
func (c *column) isSurrogate() bool {
	return c.isID() && c.kind != text && (strings.HasSuffix(c.name.joined, "id") || c.name.ends(surrogates))
}

// isAbout reports whether the column only says something about what it is named for.
func (c *column) isAbout() bool {
	return c.kind == boolean || c.kind == moment || len(c.name.words) > 1 && (c.name.ends(aboutWords) || counting.has(c.name.words[0]))
}

func (c *column) secretValues() *Verdict {
	switch s := c.sample; {
	case c.kind == text && s.share(secret.MatchString) > 0:
		return sure(config.Deny, "it holds what look like passwords or keys")
	case s.share(isCard) >= 0.5 || c.kind == text && s.share(isIBAN) >= 0.05:
		return sure(config.Deny, "it holds what look like card or account numbers")
	case c.kind == text && s.share(isCard) > 0 && s.share(isCode) < 0.5:
		return unsure(config.Deny, "some values look like card numbers")
	case s.share(ssn.MatchString) > 0:
		return &Verdict{config.Deny, "it holds what look like social security numbers", s.share(ssn.MatchString) < 0.5}
	}
	return nil
}

func (c *column) secretName() *Verdict {
	switch n := c.name; {
	case c.isAbout():
		return nil
	case n.has(identityWords) && (!c.isSurrogate() || c.kind != number || !c.Key || c.table.people && n.is(identityWords)):
		return sure(config.Deny, "named like a government, card or bank number")
	case n.has(sessions):
		return unsure(config.Hash, "a session's id may be its credential")
	case c.isSurrogate() && c.kind == number:
		return nil
	case n.has(secretWords) && (c.kind != number || !n.has(alsoAmounts)), n.is(secretNames):
		return sure(config.Deny, "named like a secret")
	case n.has(secretTextWords) && c.kind != number && !c.sample.repeats():
		return sure(config.Deny, "named like a secret")
	case c.sample.share(isRandom) >= 0.5 && c.isID() && n.joined != "key":
		return nil
	case c.sample.share(isRandom) >= 0.5:
		return unsure(config.Deny, "its values look generated, as secrets are")
	}
	return nil
}

func (c *column) health() *Verdict {
	switch n := c.name; {
	case n.has(healthWords):
		return &Verdict{config.Deny, "named like health data", !c.table.people}
	case c.table.people && n.has(healthOfPeople):
		return &Verdict{config.Deny, "may be health data", !c.table.health}
	case !c.table.things && c.sample.share(isAilment) >= 0.15:
		return unsure(config.Deny, "its values look like health data")
	}
	return nil
}

func (c *column) pay() *Verdict {
	switch n := c.name; {
	case c.kind == moment || c.kind == boolean || c.isID() && c.name.ends(idWords) || c.isSurrogate():
		return nil
	case n.has(payWords):
		return sure(config.Deny, "named like a person's pay or means")
	case c.table.people && n.has(payOfPeople) && (c.kind == number || c.sample.share(hasDigits) >= 0.5 || c.sample.empty()):
		return sure(config.Deny, "named like a person's pay or means")
	case c.table.pay && c.kind == number && !n.ends(calendar) && !n.ends(idWords):
		return unsure(config.Deny, "an amount in a table of pay")
	case n.is(payAlone):
		return unsure(config.Deny, "may be a person's pay")
	}
	return nil
}

func (c *column) protected() *Verdict {
	if c.name.has(protectedWords) || c.table.people && c.name.has(protectedOfPeople) {
		return sure(config.Deny, "named like a specially protected trait")
	}
	return nil
}

func (c *column) declared() *Verdict {
	if nameOf(c.Comment).has(declaredSensitive) {
		return unsure(config.Deny, "its comment calls it sensitive")
	}
	return nil
}

func (c *column) freeText() *Verdict {
	n, s := c.name, c.sample
	switch {
	case c.kind != text || c.isID() || n.has(addressWords) || s.share(isStreet) >= 0.5:
		return nil
	case n.ends(noteWords), n.has(noteWords) && !c.isAbout() && !n.ends(idWords) && !s.repeats():
		return sure(config.Deny, "free text can hold anything")
	case n.ends(titleWords) && s.share(isLong) < 0.1 && (c.table.things || n.has(things) || s.share(isProse) < 0.5):
		return nil // the titles of works are often long
	case s.repeats() && s.share(isLong) == 0:
		return nil
	case s.share(isProse) >= 0.2 || s.share(isLong) > 0:
		return &Verdict{config.Deny, "free text can hold anything", c.table.things}
	case n.ends(proseWords) && (s.empty() || s.share(isPhrase) >= 0.3):
		return unsure(config.Deny, "may be free text")
	}
	return nil
}

func (c *column) contactValues() *Verdict {
	switch s := c.sample; {
	case c.kind != text:
		return nil
	case s.share(isEmail) >= 0.5:
		return sure(config.Hash, "it holds email addresses")
	case s.share(isIP) >= 0.5 && !c.name.has(versions):
		return sure(config.Hash, "it holds IP addresses")
	case s.share(isPhone) >= 0.3:
		return sure(config.Mask, "it holds phone numbers")
	case s.share(hasEmail) > 0 || s.share(phoneIn.MatchString) > 0:
		return unsure(config.Hash, "some values hold an email address or a phone number")
	}
	return nil
}

func (c *column) contactName() *Verdict {
	n, s := c.name, c.sample
	switch {
	case n.has(birthWords) && !n.has(mildTraits) && c.kind != boolean && (c.kind != number || n.has(dates)):
		return sure(config.Mask, "named like a date or place of birth")
	case c.isAbout():
		return nil
	case n.has(handleWords) && (c.kind != number || n.has(devices)):
		return sure(config.Hash, "named like what identifies a person or their device")
	case c.isSurrogate():
		return nil
	case n.has(emailWords) && c.kind == text && (!s.repeats() || s.share(hasEmail) > 0):
		return sure(config.Hash, "named like an email address")
	case n.has(phoneWords) && (s.empty() && c.kind == text || s.share(hasSevenDigits) >= 0.3 || s.empty() && n.is(phoneWords)):
		return sure(config.Mask, "named like a phone number")
	case n.ends(phones) && c.kind == text && s.share(hasDigits) >= 0.5:
		return sure(config.Mask, "named like a phone number")
	case c.table.people && c.kind == text && n.has(pictureWords):
		return sure(config.Deny, "a picture of a person")
	}
	return nil
}

func hasSevenDigits(v string) bool {
	digits := 0
	for _, r := range v {
		if '0' <= r && r <= '9' {
			digits++
		}
	}
	return digits >= 7
}

func (c *column) whereabouts() *Verdict {
	// Where a shop is, is usually no secret.
	place := func(reason string) *Verdict { return &Verdict{config.Mask, reason, c.table.things} }
	switch n := c.name; {
	case c.sample.share(isStreet) >= 0.4:
		return place("it holds street addresses")
	case c.isAbout() || c.isSurrogate():
		return nil
	case n.has(postalWords):
		return place("a postal code narrows down where someone lives")
	case n.has(addressWords) && (c.kind == text || n.ends(addressWords) || n.ends(idWords)):
		return place("named like an address")
	case n.ends(coordinateWords) && (c.table.people || n.has(homeWords) || n.has(persons)):
		return sure(config.Mask, "it says where a person is")
	}
	return nil
}

func (c *column) personName() *Verdict {
	n, s := c.name, c.sample
	if c.kind != text {
		return nil
	}
	known, shaped := s.share(isPerson), s.empty() || s.share(isNameShaped) >= 0.5
	isName := n.ends(nameWords) || strings.HasSuffix(n.joined, "name") || n.has(nameWords) && c.name.has(persons)
	whose := nameOf(strings.Join(n.words[:max(len(n.words)-1, 0)], " "))
	if !n.ends(nameWords) {
		whose = nameOf(strings.TrimSuffix(strings.Join(n.words, " "), "name"))
	}
	switch {
	case n.has(ownNames) && !n.has(things), n.is(halfNames) && shaped:
		return sure(config.Mask, "named like a person's name")
	case n.has(creditedRoles) && !c.table.people:
		return nil // a public credit
	case isName && (whose.ends(persons) || whose.has(addressees)):
		return &Verdict{config.Mask, "named like a person's name", s.share(isCompany) >= 0.3}
	case isName && (whose.ends(things) || whose.ends(labelWords)):
		return nil
	case isName && c.table.things && (len(whose.words) == 0 || known < 0.6):
		return nil
	case isName && (known >= 0.25 || c.table.people && (shaped || len(n.words) == 1)):
		return &Verdict{config.Mask, "it holds people's names", s.share(isCompany) >= 0.15}
	case isName && len(n.words) == 1 && shaped && s.share(isCompany) < 0.3:
		return unsure(config.Mask, "may hold people's names")
	case n.ends(persons) && !n.has(userAgents) || n.ends(actorPhrases) || n.is(actorPhrases):
		return c.actor(known)
	case n.ends(labelWords) || n.ends(titleWords) || n.ends(things):
		if known >= 0.7 && s.share(isFullName) >= 0.7 && !c.table.things {
			return unsure(config.Hash, "its values look like people's names")
		}
	case known >= 0.35:
		return &Verdict{config.Hash, "its values look like people's names", known < 0.6}
	case !c.table.things && !c.isID() && !s.repeats() && (s.share(isFullName) >= 0.8 || c.table.people && len(s.values) >= 10 && s.share(isNameShaped) >= 0.8):
		return unsure(config.Hash, "may hold people's names")
	}
	return nil
}

// actor judges a column such as customer or created_by. A pseudonym can still
// be grouped by, which is what such a column is for.
func (c *column) actor(known float64) *Verdict {
	switch s := c.sample; {
	case known >= 0.25:
		return &Verdict{config.Hash, "it holds people's names", s.share(isCompany) >= 0.15}
	case s.share(isCode) >= 0.9 && s.share(isHandle) < 0.5, s.share(isCompany) >= 0.5, s.share(isYesOrNo) == 1:
		return nil
	}
	return unsure(config.Hash, "may name people")
}

// isHandle reports whether a code starts with a word, as jsmith42 does.
func isHandle(v string) bool {
	return len(v)-len(strings.TrimLeft(v, "abcdefghijklmnopqrstuvwxyz.")) >= 5
}

func isYesOrNo(v string) bool { return yesOrNo.has(strings.ToLower(v)) }

func (c *column) unknown() *Verdict {
	switch n := c.name; {
	case c.Unread && c.kind == text:
		return unsure(config.Deny, "its values could not be read")
	case c.table.namesSomeone && c.kind == text && n.saysNothing() && len(c.sample.values) >= 10 && !c.sample.repeats():
		return unsure(config.Hash, "it is beside personal data, and its name says nothing")
	case c.table.people && n.has(mildTraits):
		return unsure(config.Allow, "a personal trait, though it names nobody")
	case c.table.health && !c.isID() && c.kind != moment && !n.ends(places):
		return unsure(config.Deny, "part of a table of health data")
	case c.table.people && c.kind == text && c.sample.empty() && !c.isID() && !c.isAbout() && !n.ends(labelWords) && !n.ends(titleWords):
		return unsure(config.Allow, "it has no values yet to judge by")
	}
	return nil
}
