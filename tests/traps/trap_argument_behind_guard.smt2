; sat: x = 1, y = 0.9 and z = 1 give 8.28. Only the guard reads the sum that the other terms are a function of.
(declare-const x Real)(declare-const y Real)(declare-const z Real)
(assert (<= -1 x 1))(assert (<= -1 y 1))(assert (<= -1 z 1))
(assert (>= (+ (ite (< (+ x y z) 20) (^ (* 0.8 (+ x y z)) 2) (* 3 (+ x y z))) x y z) 3.5))
(assert (or (<= (+ x y z) 1) (= (* x y) 0.9)))
(check-sat)
